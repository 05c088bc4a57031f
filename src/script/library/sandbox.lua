-- Finishes the libraries, and seals them and the globals.
local redis_version, null, seed = ...
local is_native, seal = private.is_native, private.seal
local supervise, check_clock = private.supervise, private.check_clock
local error, pairs, type, tostring, setmetatable = error, pairs, type, tostring, setmetatable

cjson.null = null
string.gfind = string.gmatch
math.randomseed(seed)

local major, minor, patch = redis_version:match('(%d+)%.(%d+)%.(%d+)')
redis.REDIS_VERSION, redis.REDIS_VERSION_NUM = redis_version, major * 65536 + minor * 256 + patch
redis.LOG_DEBUG, redis.LOG_VERBOSE, redis.LOG_NOTICE, redis.LOG_WARNING = 0, 1, 2, 3
redis.REPL_NONE, redis.REPL_AOF, redis.REPL_SLAVE, redis.REPL_REPLICA, redis.REPL_ALL = 0, 1, 2, 2, 3
function redis.replicate_commands() return true end
function redis.breakpoint() return false end
function redis.debug() end

-- The deadline is checked only between Lua instructions, so no long loop may run in C alone.
local sort = table.sort
local function ascending(a, b) return a < b end
function table.sort(list, less)
  sort(list, is_native(less) and function(a, b) return less(a, b) end or less or ascending)
end

function table.foreach(map, visit)
  for key, value in pairs(map) do
    local result = visit(key, value)
    if result ~= nil then return result end
  end
end

function table.foreachi(list, visit)
  for index = 1, #list do
    local result = visit(index, list[index])
    if result ~= nil then return result end
  end
end

function load(read, name)
  local pieces = {}
  for piece in function() return read() end do
    if piece == '' then break end
    pieces[#pieces + 1] = piece
  end
  return loadstring(table.concat(pieces), name or '=(load)')
end

local create, resume = coroutine.create, coroutine.resume
function coroutine.create(body) return supervise(create(body)) end

local function unwrap(succeeded, ...)
  if not succeeded then error((...), 0) end
  return ...
end

function coroutine.wrap(body)
  local thread = coroutine.create(body)
  return function(...) return unwrap(resume(thread, ...)) end
end

-- All scripts share the collector, so none may stop or tune it.
local collect = collectgarbage
function collectgarbage(option, size)
  check_clock()
  if option == nil or option == 'collect' or option == 'count' or option == 'step' then
    return collect(option, size)
  end
  return 0
end

string.dump = nil
for name in ('dofile loadfile getfenv setfenv newproxy print private'):gmatch('%a+') do
  _G[name] = nil
end

-- A script may not give a shared table a metatable either, or reach the one that it has.
local function protect(shared, on_missing)
  return seal(setmetatable(shared, { __index = on_missing, __metatable = false }))
end

getmetatable('').__metatable = protect({ __index = string })
for name, value in pairs(_G) do
  if type(value) == 'table' and name ~= '_G' then protect(value) end
end
protect(_G, function(_, name)
  error("Script attempted to access nonexistent global variable '" .. tostring(name) .. "'", 2)
end)
