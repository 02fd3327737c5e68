-- Removes a site's state, unless its partition has committed since the caller looked.
-- KEYS: the head and the site. ARGV: the commit that the caller saw. A full Redis still allows this.
if (redis.call('HGET', KEYS[1], 'commit') or '') == ARGV[1] then
  redis.call('UNLINK', KEYS[2])
end
