#!/usr/bin/env bash
set -euo pipefail

awk '
  FILENAME == "import.log" {
    if ($4 == "committed") stored[$3] = 1
    if ($4 == "rolled") stored[$3] = 0
    if ($4 == "rejected") rejected[$6 + 0] = 1
    next
  }
  FNR == 1 || (!stored[int((FNR - 2) / 25) + 1] && !rejected[FNR - 1])
' import.log parts.csv > remaining.csv
