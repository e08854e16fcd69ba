-- Builds all that a script can see. It runs once in each interpreter, with the full standard
-- library, and passes on only what is named here.
--
-- A shared table is reached through an empty stand-in that refuses writes. The few functions that
-- bypass metatables are wrapped, so that they respect stand-ins too.

local native, redis, redis_while_loading, libraries = ...

local error, next, pairs, pcall, rawget, rawset = error, next, pairs, pcall, rawget, rawset
local setmetatable, tostring, type = setmetatable, tostring, type
local describe, is_too_deep, fraction = native.describe, native.is_too_deep, native.random

local READ_ONLY = "Attempt to modify a readonly table"

-- Each stand-in's real table. No script may ever get hold of one.
local behind = {}

local function refuse_write()
  error(READ_ONLY, 2)
end

local function freeze(real, shown_metatable)
  local metatable = { __index = real, __newindex = refuse_write, __metatable = shown_metatable }
  local stand_in = setmetatable({}, metatable)
  behind[stand_in] = real
  return stand_in, metatable
end

local NOTHING = freeze({}, false)

local STRICT = {
  __index = function(_, name)
    error("Script attempted to access nonexistent global variable '" .. tostring(name) .. "'", 2)
  end,
}

local function pick(from, names)
  local picked = {}
  for name in names:gmatch("%S+") do
    picked[name] = assert(from[name], name)
  end
  return picked
end

local globals = pick(_G, [[
  _VERSION assert error gcinfo getmetatable ipairs rawequal select tonumber tostring type unpack
]])

local shared = {
  coroutine = pick(coroutine, "create running status yield"),
  math = pick(math, [[
    abs acos asin atan atan2 ceil cos cosh deg exp floor fmod frexp huge ldexp log log10 max min
    modf pi pow rad sin sinh sqrt tan tanh
  ]]),
  os = pick(os, "clock"),
  redis = redis,
  string = pick(string, "byte char dump find format gmatch len lower match rep reverse sub upper"),
  table = pick(table, "concat foreach foreachi getn maxn remove"),
}
shared.math.mod, shared.string.gfind = math.fmod, string.gmatch

-- Reading and writing past metatables. Each wrapper ends in a tail call, so that an error about its
-- arguments names the script's line.

local function next_behind(table, key)
  return next(behind[table] or table, key)
end

globals.next = next_behind

function globals.pairs(table)
  if behind[table] then
    return next_behind, table, nil
  end
  return pairs(table)
end

function globals.rawget(table, key)
  return rawget(behind[table] or table, key)
end

local function sparing_shared(write)
  return function(table, ...)
    if behind[table] then
      error(READ_ONLY, 0)
    end
    return write(table, ...)
  end
end

globals.rawset, globals.setmetatable = sparing_shared(rawset), sparing_shared(setmetatable)
shared.table.insert = sparing_shared(table.insert)

-- Functions that call back into Lua on the thread's own stack.

local function bounded(recursive)
  return function(...)
    if is_too_deep() then
      error("C stack overflow", 2)
    end
    return recursive(...)
  end
end

shared.string.gsub, shared.table.sort = bounded(string.gsub), bounded(table.sort)

local resume = bounded(coroutine.resume)
shared.coroutine.resume = resume

local function finish_wrapped(ok, ...)
  if not ok then
    error((...), 0)
  end
  return ...
end

-- Lua's own lengthens an error's message at each level, which deep recursion makes quadratic.
function shared.coroutine.wrap(body)
  local thread = coroutine.create(body)
  return function(...)
    return finish_wrapped(resume(thread, ...))
  end
end

-- Errors.

local function finish_pcall(ok, ...)
  if ok then
    return ok, ...
  end
  local raised = ...
  local text = type(raised) == "table" and rawget(raised, "err")
  return false, type(text) == "string" and text or describe(raised)
end

function globals.pcall(...)
  return finish_pcall(pcall(...))
end

-- The handler runs after the stack has unwound, which only the debug library could tell. Lua's own
-- xpcall would run it inside the hook that kills a script, where nothing could interrupt it.
local function finish_xpcall(handler, ok, ...)
  if ok then
    return ok, ...
  end
  local handled, result = pcall(handler, describe((...)))
  if handled then
    return false, result
  end
  return false, "error in error handling"
end

function globals.xpcall(body, handler, ...)
  return finish_xpcall(handler, pcall(body, ...))
end

-- The collector's settings are the interpreter's, not one script's.
function globals.collectgarbage(option, amount)
  if option == "stop" or option == "restart" or option == "setpause" or option == "setstepmul" then
    return 0
  end
  return collectgarbage(option, amount)
end

local function integer_argument(value, position, name)
  local number = tonumber(value)
  if not number then
    local complaint = "bad argument #%d to '%s' (number expected, got %s)"
    error(complaint:format(position, name, type(value)), 3)
  end
  return (math.modf(number))
end

local floor = math.floor

function shared.math.random(first, second)
  if first == nil then
    return fraction()
  end
  local low, high = 1, integer_argument(first, 1, "random")
  if second ~= nil then
    low, high = high, integer_argument(second, 2, "random")
  end
  if low > high then
    error("bad argument #" .. (second and 2 or 1) .. " to 'random' (interval is empty)", 2)
  end
  return floor(fraction() * (high - low + 1)) + low
end

function shared.math.randomseed(seed)
  native.seed(integer_argument(seed, 1, "randomseed"))
end

-- Loading takes source, never bytecode.

local environment, environment_metatable = freeze(globals, NOTHING)

local function compile(source, name)
  if type(source) ~= "string" then
    error("bad argument #1 to 'loadstring' (string expected, got " .. type(source) .. ")", 2)
  end
  return loadstring(native.translate(source), name or source, "t", environment)
end

globals.loadstring = compile

function globals.load(reader, name)
  local pieces = {}
  for piece in reader do
    if piece == "" then
      break
    end
    pieces[#pieces + 1] = piece
  end
  return compile(table.concat(pieces), name or "=(load)")
end

-- KEYS and ARGV would be most of a short script's garbage, so they are emptied and used again. New
-- ones are made now and then, as emptying costs as much as a table once held.

local USES_PER_TABLE = 64

local getmetatable, clear = getmetatable, native.clear_table
local arguments, uses_left = {}, 0

local function drop_arguments()
  arguments[1], arguments[2], globals.KEYS, globals.ARGV, uses_left = nil, nil, nil, nil, 0
end

local function blank_arguments()
  local keys, values = arguments[1], arguments[2]
  if uses_left > 0 and getmetatable(keys) == nil and getmetatable(values) == nil then
    clear(keys)
    clear(values)
    uses_left = uses_left - 1
  else
    keys, values = {}, {}
    arguments[1], arguments[2], globals.KEYS, globals.ARGV = keys, values, keys, values
    uses_left = USES_PER_TABLE
  end
  return arguments
end

-- Sealing.

for _, tables in ipairs({ shared, libraries }) do
  for name, real in pairs(tables) do
    globals[name] = freeze(real, NOTHING)
  end
end
globals._G = environment
setmetatable(globals, STRICT)

local string_metatable = getmetatable("")
string_metatable.__index = shared.string
string_metatable.__metatable = freeze({ __index = globals.string }, NOTHING)

-- The top level of a library sees nothing but the means to register functions.
local while_loading = { redis = freeze(setmetatable(redis_while_loading, STRICT), NOTHING) }
setmetatable(while_loading, STRICT)

return {
  environment = environment,
  blank_arguments = blank_arguments,
  drop_arguments = drop_arguments,
  explain = function(raised)
    return tostring(describe(raised))
  end,
  set_loading = function(loading)
    environment_metatable.__index = loading and while_loading or globals
  end,
}
