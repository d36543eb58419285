-- Run by test_neovim.py, with the sample set-up and a workflow as its arguments. It prints what it saw, as JSON.

local seen = { prompts = {} }

local function wait(what, condition)
  local result
  assert(vim.wait(40000, function()
    result = condition()
    return result
  end, 20), "gave up waiting for " .. what)
  return result
end

vim.ui.input = function(options, done)
  table.insert(seen.prompts, options)
  done("a hut")
end
vim.ui.open = function(address)
  seen.address = address
  return { wait = function() return { code = 0 } end }
end

vim.cmd("filetype on")
dofile(arg[1])
vim.cmd.edit(vim.fn.fnameescape(arg[2]))
local buffer = vim.api.nvim_get_current_buf()

local function run_lens(line, title)
  local row = vim.fn.search(line, "cw") - 1
  wait("the lens " .. title, function()
    return vim.iter(vim.lsp.codelens.get({ bufnr = buffer })):any(function(item)
      return item.lens.range.start.line == row and item.lens.command.title == title
    end)
  end)
  vim.ui.select = function(items, options, done)
    if options.prompt:find("these programs") then
      seen.programs = options.prompt
      return done(items[1])
    end
    done(vim.iter(items):find(function(item)
      return (options.format_item(item) .. " "):find(title .. " ", 1, true) == 1
    end))
  end
  vim.lsp.codelens.run()
end

local diagnostic = wait("a diagnostic", function() return vim.diagnostic.get(buffer, { severity = 1 })[1] end)
local place = { diagnostic.lnum, diagnostic.col, diagnostic.end_lnum, diagnostic.end_col }
seen.marked = vim.api.nvim_buf_get_text(buffer, place[1], place[2], place[3], place[4], {})[1]
vim.api.nvim_buf_set_text(buffer, place[1], place[2], place[3], place[4], { "main" })
wait("the mend", function() return #vim.diagnostic.get(buffer, { severity = 1 }) == 0 end)

vim.cmd.SpecflowGraph()
wait("the graph's address", function() return seen.address end)
run_lens("^version", "Run")
run_lens("^  work:", "Resume")
local terminal = wait("a terminal", function() return vim.bo.buftype == "terminal" and vim.api.nvim_get_current_buf() end)

local function wait_for_text(pattern)
  wait(pattern, function() return table.concat(vim.api.nvim_buf_get_lines(terminal, 0, -1, false), "\n"):find(pattern) end)
end

wait_for_text("you>")
vim.fn.chansend(vim.bo[terminal].channel, "Why?\r")
wait_for_text("did: Why%?")
io.stdout:write(vim.json.encode(seen))
