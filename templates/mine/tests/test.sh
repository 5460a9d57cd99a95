#!/bin/bash
# Gives a reward of 1 if every test in required.txt ran and passed.
here=$(dirname "$0")
logs=${AHE_LOGS:-/logs}/verifier
bash "$here/run-tests.sh"

awk -F '\t' '
  FILENAME == ARGV[1] { if (!($2 in status) || $1 != "pass") status[$2] = $1; next }
  { required++ }
  status[$0] == "pass" { passed++; next }
  $0 == "the test command exits with 0" && status[$0] == "fail" { print "FAILED: the test command did not exit with 0"; next }
  { print (status[$0] == "" ? "MISSING" : status[$0] == "skip" ? "SKIPPED" : "FAILED") ": " $0 }
  END { print passed + 0 " of " required + 0 " required tests passed."; exit !(required > 0 && passed == required) }
' "$logs/results.txt" "$here/required.txt" && reward=1 || reward=0
rm -f "$logs/reward.json"
echo "$reward" >"$logs/reward.txt"
