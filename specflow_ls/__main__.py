from specflow_ls.cli.main import main

main()
