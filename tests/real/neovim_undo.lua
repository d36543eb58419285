-- Run by test_neovim.py, with the sample set-up, a workflow and a file that its run changed. It prints what it chose.

vim.cmd("filetype on")
dofile(arg[1])
vim.cmd.edit(vim.fn.fnameescape(arg[3]))
local code, chosen = vim.api.nvim_get_current_buf(), {}
vim.api.nvim_buf_set_lines(code, 0, 0, false, { "mine" })
vim.cmd.split(vim.fn.fnameescape(arg[2]))

vim.ui.select = function(items, _, done)
  table.insert(chosen, items[1].title)
  vim.schedule(function() done(items[1], 1) end)
end

local undo
assert(vim.wait(40000, function()
  undo = vim.iter(vim.lsp.codelens.get({ bufnr = 0 })):find(function(item) return item.lens.command.title == "Undo" end)
  return undo ~= nil
end, 20), "gave up waiting for the lens")
vim.lsp.get_client_by_id(undo.client_id):exec_cmd(undo.lens.command)
assert(vim.wait(40000, function()
  return not vim.list_contains(vim.api.nvim_buf_get_lines(code, 0, -1, false), "messy")
end, 20), "the buffer was not reloaded")
io.stdout:write(vim.json.encode(chosen))
