#!/bin/sh
# A model agent that sets reminders and timers for the people in `general`.
#
#   examples/model.sh http://127.0.0.1:8080/v1 MODEL [KEY_VARIABLE]
set -eu

wakeful model add default --endpoint "$1" --model "$2" --key-variable "${3:-}"
wakeful agent add assistant --model default --autonomy --join general \
  --add-builtin-tool task_collaboration \
  --instructions "You keep track of time for this team. Confirm each wake-up with its local time."
