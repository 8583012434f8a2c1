#!/bin/sh
# Usage: classify.sh VIDEO
curl --silent --show-error --fail-with-body "${ACTIOND_URL:-http://127.0.0.1:8000}/classify" \
  --header "Authorization: Bearer $ACTIOND_API_KEY" --form "file=@\"$1\"" --form top_k=3
