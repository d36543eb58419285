-- Specflow LS in Neovim 0.12. Copy this file to ~/.config/nvim/plugin/, with specflow-ls on PATH.
-- `grx` on a line runs one of its lenses. :SpecflowGraph opens the graph in a browser.

local function open_terminal(_, terminal)
  vim.cmd("botright new")
  vim.fn.jobstart({ terminal.command, unpack(terminal.args) }, { term = true, cwd = terminal.cwd })
  vim.cmd.startinsert()
  return vim.NIL
end

-- Neovim runs the handler of a request in a coroutine, so it can wait for any vim.ui.input.
local function input(options)
  local waiting = coroutine.running()
  vim.schedule(function()
    vim.ui.input(options, vim.schedule_wrap(function(typed)
      coroutine.resume(waiting, typed)
    end))
  end)
  return coroutine.yield()
end

local function ask(_, request)
  local values = vim.empty_dict()
  for _, variable in ipairs(request.variables) do
    local label = variable.title ~= "" and variable.title or variable.name
    local typed = input({ prompt = label .. ": ", default = (variable.defaultValue:gsub("\n", "↵")) })
    if typed == nil then
      return vim.NIL
    end
    values[variable.name] = typed:gsub("↵", "\n")
  end
  return values
end

-- Before an undo, the server asks which buffers have unsaved edits, and offers to save them.
local function unsaved()
  return vim.iter(vim.fn.getbufinfo({ bufmodified = 1 })):map(function(buffer)
    return vim.uri_from_bufnr(buffer.bufnr)
  end):totable()
end

local function save(_, request)
  for _, uri in ipairs(request.uris) do
    vim.api.nvim_buf_call(vim.uri_to_bufnr(uri), function() vim.cmd("silent update") end)
  end
  return vim.NIL
end

-- Once a buffer has been edited, Neovim 0.12.2 ignores this request, and a run's lenses would stand still.
local function refresh_lenses(_, _, context)
  vim.cmd("silent! checktime") -- a run or an undo may have changed open files
  for buffer in pairs(vim.lsp.get_client_by_id(context.client_id).attached_buffers) do
    if vim.lsp.codelens.is_enabled({ bufnr = buffer }) then
      vim.lsp.codelens.enable(false, { bufnr = buffer })
      vim.lsp.codelens.enable(true, { bufnr = buffer })
    end
  end
  return vim.NIL
end

local function on_attach(client, buffer)
  local uri = vim.uri_from_bufnr(buffer)
  vim.lsp.codelens.enable(true, { bufnr = buffer })
  vim.api.nvim_buf_create_user_command(buffer, "SpecflowGraph", function()
    client:exec_cmd({ title = "Graph", command = "specflow.showGraph", arguments = { { uri = uri } } })
  end, {})
  -- The graph highlights the node at the cursor.
  vim.api.nvim_create_autocmd("CursorMoved", {
    buffer = buffer,
    callback = function()
      local position = vim.lsp.util.make_position_params(0, client.offset_encoding).position
      client:notify("specflow/cursor", { uri = uri, position = position })
      return client:is_stopped()
    end,
  })
end

vim.lsp.config("specflow", {
  cmd = { "specflow-ls", "--stdio" },
  filetypes = { "yaml", "markdown" },
  -- The server starts for workflows only.
  root_dir = function(buffer, found)
    local name = vim.fs.normalize(vim.api.nvim_buf_get_name(buffer))
    if name:find("%.specflow%.yaml$") or name:find("/%.specflow/agentflow/") or name:find("/compose/spec/") then
      found(vim.fs.root(buffer, { ".aflow", ".git" }) or vim.fs.dirname(name))
    end
  end,
  capabilities = { experimental = { specflow = { terminal = true, ask = true, unsaved = true } } },
  handlers = {
    ["specflow/openTerminal"] = open_terminal,
    ["specflow/ask"] = ask,
    ["specflow/unsaved"] = unsaved,
    ["specflow/save"] = save,
    ["workspace/codeLens/refresh"] = refresh_lenses,
  },
  on_attach = on_attach,
})
vim.lsp.enable("specflow")
