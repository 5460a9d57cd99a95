#!/bin/bash
# Runs in the task's working directory once the agent has stopped. Only the reward counts, not the exit code.
# What it prints is read by the Agent Debugger, so say what was wrong.

if printf 'apple\nfig\npear\n' | diff - sorted.txt; then reward=1; else reward=0; fi

echo "$reward" > "${AHE_LOGS:-/logs}/verifier/reward.txt"
