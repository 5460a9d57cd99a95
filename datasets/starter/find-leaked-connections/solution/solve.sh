#!/usr/bin/env bash
set -euo pipefail

awk '
  $3 == "acquire" { holder[$2 " " $4] = $5 }
  $3 == "handoff" { holder[$2 " " $4] = $6 }
  $3 == "evict" || ($3 == "release" && $7 == "result=ok") { holder[$2 " " $4] = "" }
  $3 == "restart" { for (key in holder) if (index(key, $2 " ") == 1) holder[key] = "" }
  END { for (key in holder) if (holder[key] != "") print holder[key] }
' pool.log | cut -d= -f2 | sort -t- -k2,2n > leaks.txt
