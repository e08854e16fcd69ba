-- The `redis` table: the one that scripts see, and the one that a library sees while it loads.
-- Arguments are checked here, and whatever touches the server is native.

local native, version, is_for_functions = ...

local function fail(reason)
  error({ err = "ERR " .. reason })
end

local function is_text(value)
  return type(value) == "string" or type(value) == "number"
end

local function common()
  local major, minor, patch = version:match("(%d+)%.(%d+)%.(%d+)")
  local redis = {
    LOG_DEBUG = 0,
    LOG_VERBOSE = 1,
    LOG_NOTICE = 2,
    LOG_WARNING = 3,
    REDIS_VERSION = version,
    REDIS_VERSION_NUM = major * 0x10000 + minor * 0x100 + patch,
  }

  function redis.log(level, ...)
    if select("#", ...) == 0 then
      fail("redis.log() requires two arguments or more.")
    end
    level = tonumber(level) or fail("First argument must be a number (log level).")
    if not (level >= redis.LOG_DEBUG and level <= redis.LOG_WARNING) then
      fail("Invalid log level.")
    end
    local arguments, words = { ... }, {}
    for index = 1, select("#", ...) do
      words[#words + 1] = is_text(arguments[index]) and arguments[index] or nil
    end
    native.log(math.floor(level), table.concat(words, " "))
  end

  return redis
end

local redis = common()
redis.call, redis.pcall, redis.acl_check_cmd = native.call, native.pcall, native.acl_check_cmd
redis.REPL_NONE, redis.REPL_AOF, redis.REPL_REPLICA, redis.REPL_ALL = 0, 1, 2, 3
redis.REPL_SLAVE = redis.REPL_REPLICA

function redis.sha1hex(...)
  if select("#", ...) ~= 1 then
    fail("wrong number of arguments")
  end
  return native.sha1hex(is_text(...) and tostring(...) or "")
end

local function reply_from_text(make)
  return function(text, ...)
    if type(text) ~= "string" or select("#", ...) > 0 then
      return { err = "ERR wrong number or type of arguments" }
    end
    return make(text)
  end
end

redis.status_reply = reply_from_text(function(text)
  return { ok = text }
end)

-- The first word is the error's code, unless it is the only word.
redis.error_reply = reply_from_text(function(text)
  local first, last = text:sub(1, 1) == "-" and 2 or 1, #text
  while last >= first and text:find("^[\r\n]", last) do
    last = last - 1
  end
  text = text:sub(first, last)
  return { err = text:find(" ", 1, true) and text or "ERR " .. text }
end)

function redis.setresp(...)
  if select("#", ...) ~= 1 then
    fail("redis.setresp() requires one argument.")
  end
  local protocol = tonumber((...))
  if protocol ~= 2 and protocol ~= 3 then
    fail("RESP version must be 2 or 3.")
  end
  native.use_resp3(protocol == 3)
end

function redis.set_repl(...)
  if select("#", ...) ~= 1 then
    fail("redis.set_repl() requires one argument.")
  end
  local targets = tonumber((...)) or redis.REPL_NONE
  if not (targets >= redis.REPL_NONE and targets <= redis.REPL_ALL) then
    fail("Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
  end
  native.record_writes(targets ~= redis.REPL_NONE)
end

if not is_for_functions then
  -- Effects are always what is replicated, and there is no debugger to stop in or print to.
  function redis.replicate_commands()
    return true
  end
  function redis.breakpoint()
    return false
  end
  function redis.debug() end
end

local while_loading = common()
while_loading.register_function = native.register_function

return redis, while_loading
