# Exports every site into the working folder, and then removes all but the newest $1 exports.
# Only a whole export that holds a site pushes an older one out.
set -eu
stamp='[0-9]*T[0-9]*Z'
rm -f quaycast-$stamp.zip.part
file=quaycast-$(date -u +%Y%m%dT%H%M%S.%3NZ).zip
quaycast state export "$file"
if python3 -m zipfile --list "$file" | grep -q msgpack; then
  printf '%s\n' quaycast-$stamp.zip | sort | head -n "-$1" | xargs -r rm -v --
else
  rm "$file"
  echo "Redis holds no site, so that export is not kept." >&2
fi
