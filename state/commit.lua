-- One partition's commit. It is all written, or refused before anything is.
-- KEYS: the head, then every other key that is touched.
-- ARGV: owner, previous commit, new commit, sequence, then (command, key's index, field, value) for each write.
-- The value of a COPY is the index of the upload that has the field.
local head = redis.call('HMGET', KEYS[1], 'owner', 'commit')
if head[1] ~= ARGV[1] or (head[2] or '') ~= ARGV[2] then
  return 0
end
for i = 5, #ARGV, 4 do
  if ARGV[i] == 'COPY' and not redis.call('HGET', KEYS[tonumber(ARGV[i + 3])], '#') then
    return 0
  end
end
-- First, because a Redis that is out of memory refuses a script only at its first write.
redis.call('HSET', KEYS[1], 'commit', ARGV[3], 'sequence', ARGV[4])
for i = 5, #ARGV, 4 do
  local command, key = ARGV[i], KEYS[tonumber(ARGV[i + 1])]
  if command == 'HSET' then
    redis.call('HSET', key, ARGV[i + 2], ARGV[i + 3])
  elseif command == 'COPY' then
    redis.call('HSET', key, ARGV[i + 2], redis.call('HGET', KEYS[tonumber(ARGV[i + 3])], ARGV[i + 2]))
  elseif command == 'HDEL' then
    redis.call('HDEL', key, ARGV[i + 2])
  else
    redis.call('UNLINK', key)
  end
end
return 1
