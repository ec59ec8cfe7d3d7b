--#include task
-- Estimates the memory that a partition uses. It reads a sample of each large key, so it is quick.
-- result  bytes, by a `TaskPart` of reports.ts
local QUEUE_PLACE_BYTES, SEEN_BYTES, MEMBER_BYTES = 110, 10, 400

-- A service may deny MEMORY. The count of the key's members then has to do.
local function bytes_in(count_command, ...)
  local bytes = 0
  for _, name in ipairs({ ... }) do
    local members = redis.call(count_command, key(name))
    local measured = members > 0 and redis.pcall('MEMORY', 'USAGE', key(name))
    bytes = bytes + (type(measured) == 'number' and measured or members * MEMBER_BYTES)
  end
  return bytes
end

local filters = 0
for scope, size in pairs(state.sizes) do
  local bloom = state.blooms[scope]
  filters = filters + (bloom and math.min(size, bloom.chunks) * bloom.chunkBits / 8 or size * SEEN_BYTES)
end

return reply({
  queue = bytes_in('HLEN', 'pending', 'too-deep') + state.pending * QUEUE_PLACE_BYTES + bytes_in('XLEN', 'outbox', 'transit'),
  items = bytes_in('XLEN', 'items', 'inbox'),
  held = bytes_in('XLEN', 'held') + bytes_in('ZCARD', 'held-by-page') + bytes_in('HLEN', 'held-pages'),
  failures = bytes_in('HLEN', 'failed', 'refused'),
  filters = filters + bytes_in('HLEN', 'roots', 'item-keys', 'revisit-entries', 'lastmods', 'archive'),
  changes = bytes_in('HLEN', 'known', 'page-items') + bytes_in('XLEN', 'changes'),
})
