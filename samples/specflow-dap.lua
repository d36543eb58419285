-- Debugging a workflow with nvim-dap. Copy this file to ~/.config/nvim/after/plugin/, with specflow on PATH.

local dap = require("dap")

dap.adapters.specflow = { type = "executable", command = "specflow", args = { "dap" } }

dap.configurations.yaml = vim.list_extend(dap.configurations.yaml or {}, {
  { type = "specflow", request = "launch", name = "Debug workflow", workflow = "${file}" },
  { type = "specflow", request = "launch", name = "Debug rehearsal", workflow = "${file}", rehearse = true },
  { type = "specflow", request = "attach", name = "Debug the last run", run = "last" },
})
