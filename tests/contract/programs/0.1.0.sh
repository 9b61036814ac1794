# What 0.1.0's README and commands offered, typed in the checkout beside a server at $URL.
# Names end in $N, so that it can be run before and after an upgrade.
set -euo pipefail
wait_for() { for _ in $(seq 120); do [[ $("${@:2}") == *"$1"* ]] && return; sleep 0.5; done; return 1; }

wakeful agent add "echo$N" --command "python3 examples/echo.py" --join general
AUTH="Authorization: Bearer $(wakeful key create owner)"
curl -fsS -H "$AUTH" "$URL/api/timers" \
  -d '{"conversation": "general", "text": "@echo'"$N"' Tea is ready", "after_seconds": 10}'

wakeful user add "ada$N" --timezone Europe/Berlin --join general
wakeful agent update "echo$N" --autonomy --add-builtin-tool task_collaboration
id=$(wakeful tool call set_reminder --principal "echo$N" --args '{"message": "Go", "delay_seconds": 60}' |
  python3 -c 'import json, sys; print(json.load(sys.stdin)["reminder"]["id"])')
wakeful why "$id"
wakeful tool call timer_list --principal me --manager
wakeful user remove "ada$N"

messages() { curl -fsS -H "$AUTH" "$URL/api/conversations/general/messages"; }
wait_for "Awake! You said: [AGT timer" messages
