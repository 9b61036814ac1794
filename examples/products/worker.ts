// A worker with nothing but `fetch`. It needs WAKEFUL_URL, and the agent's key in WAKEFUL_TOKEN.
import { setTimeout as sleep } from "node:timers/promises"

type Run = { id: string; token: string; conversation_key: string; text: string }

async function tell(run: Run): Promise<object> {
  console.log(`${run.conversation_key}: ${run.text}`) // Here a real product sends it to the user.
  return { reply: "Told them." }
}

// Sends a request until Wakeful answers it, through any outage.
async function post(path: string, token: string, body: object, signal?: AbortSignal) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" }
  const request = { method: "POST", headers, body: JSON.stringify(body), signal }
  for (; !signal?.aborted; await sleep(1000)) {
    const url = `${process.env.WAKEFUL_URL}/api/executions/${path}`
    const answer = await fetch(url, request).catch(() => null)
    if (answer && answer.status < 500 && answer.status !== 429) return answer
  }
}

// A deploy ends the claiming, and the run in hand is finished.
const deploy = new AbortController()
for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => deploy.abort())

async function work() {
  while (true) {
    const claim = await post("claim", process.env.WAKEFUL_TOKEN!, { wait_seconds: 50 }, deploy.signal)
    if (!claim) return
    if (!claim.ok) throw new Error(await claim.text())
    const lease = 1000 * Number(claim.headers.get("wakeful-lease-seconds"))
    for (const run of (await claim.json()) as Run[]) {
      const renewing = setInterval(() => post(`${run.id}/renew`, run.token, {}), lease / 4)
      const result = await tell(run).catch((error) => ({ error: `${error}`, retry_after_seconds: 30 }))
      await post(`${run.id}/complete`, run.token, result)
      clearInterval(renewing)
    }
  }
}

work()
