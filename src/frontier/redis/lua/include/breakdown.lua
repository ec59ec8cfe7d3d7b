--#include host-queues
-- Counts the pages, items and failures of each route and host, over all runs. A script adds up its own counts first,
-- and writes each row once.
--   breakdown:route, breakdown:host   name -> "<pages> <items> <failures>"
local breakdown = { route = {}, host = {} }

local function add_to_row(rows, name, pages, items, failures)
  local row = rows[name] or { 0, 0, 0 }
  rows[name], row[1], row[2], row[3] = row, row[1] + pages, row[2] + items, row[3] + failures
end

local function add_to_breakdown(entry, pages, items, failures)
  if not is_fetched(entry) then return end
  add_to_row(breakdown.route, route_of(entry) or '(sitemaps)', pages, items, failures)
  -- The `host` of a job's shard is not a real host.
  if not rules.allOrNothing then add_to_row(breakdown.host, entry.host, pages, items, failures) end
end

local function write_row(hash, name, row, before)
  local pages, items, failures = (before or '0 0 0'):match('(%d+) (%d+) (%d+)')
  redis.call('HSET', hash, name, string.format('%d %d %d', pages + row[1], items + row[2], failures + row[3]))
end

local function save_breakdown()
  local ROWS_KEPT = 200
  for by, rows in pairs(breakdown) do
    local hash, overflow, full = key('breakdown:' .. by), {}, false
    for name, row in pairs(rows) do
      local before = redis.call('HGET', hash, name)
      full = full or (not before and redis.call('HLEN', hash) >= ROWS_KEPT)
      if before or not full then
        write_row(hash, name, row, before)
      else
        add_to_row(overflow, '(other)', unpack(row))
      end
    end
    for name, row in pairs(overflow) do write_row(hash, name, row, redis.call('HGET', hash, name)) end
  end
end
