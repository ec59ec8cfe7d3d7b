-- A Bloom filter in chunks. All of an id's bits are in one chunk, so one BITFIELD tests or sets them.

-- Returns an id's chunk, and a BITFIELD operation for each of its bits. The id is hashed again because its digits are
-- not evenly spread within a partition. The positions come from three hash words: with two, ids that share both words
-- would outnumber the false positives of a strict filter.
local function bloom_operations(layout, id, operation, value)
  local digest, bits = redis.sha1hex(id), layout.chunkBits
  local function word(index) return tonumber(digest:sub(10 * index - 9, 10 * index), 16) end
  local position, step, bend = word(1) % bits, word(2) % bits, word(3) % bits
  local operations, width = {}, value and 4 or 3
  for i = 0, layout.hashes - 1 do
    local at = i * width
    operations[at + 1], operations[at + 2], operations[at + 3] = operation, 'u1', string.format('%d', position)
    operations[at + 4] = value
    position, step, bend = (position + step) % bits, step + bend, bend + i
  end
  return word(4) % layout.chunks, operations
end

local function all_set(bits, hashes)
  for i = 1, hashes do
    if bits[i] == 0 then return false end
  end
  return true
end

local function bloom_has(layout, name, id)
  local chunk, operations = bloom_operations(layout, id, 'GET')
  return all_set(redis.call('BITFIELD_RO', name .. chunk, unpack(operations)), layout.hashes)
end

-- Returns false if the filter held the id already.
local function bloom_add(layout, name, id)
  local chunk, operations = bloom_operations(layout, id, 'SET', '1')
  -- Adding 0 to the last bit allocates the whole chunk at once. Redis would give a growing string twice the memory.
  for _, part in ipairs({ 'INCRBY', 'u1', layout.chunkBits - 1, '0' }) do operations[#operations + 1] = part end
  return not all_set(redis.call('BITFIELD', name .. chunk, unpack(operations)), layout.hashes)
end
