// OpenCode loads this for a run. It then asks Wakeful for all but plain reading, and what the
// person has denied stays denied. Of its rules, the last that matches wins.

import { existsSync } from "node:fs"

const FREE = ["glob", "grep", "list", "lsp", "skill", "todowrite", "wakeful_*"]
const READ = { "*": "allow", "*.env": "ask", "*.env.*": "ask" }
// A subagent's requests never reach the client, and nobody is there to answer `question`.
const OFF = { task: "deny", question: "deny" }

const strict = (rule) =>
  typeof rule === "string"
    ? rule.replace("allow", "ask")
    : Object.fromEntries(Object.entries(rule).map(([pattern, each]) => [pattern, strict(each)]))

// Gives the person's rules, without those that would only repeat Wakeful's.
function theirs(permission = {}) {
  const rules = Object.entries(typeof permission === "string" ? { "*": permission } : permission)
  const isRepeat = ([name, rule]) => /^\*+$/.test(name) && rule !== "deny" && typeof rule === "string"
  const kept = rules.filter((each) => !isRepeat(each))
  return kept.map(([name, rule]) => [name, FREE.includes(name) ? rule : strict(rule)])
}

// An object keeps the first place of a repeated key, so each rule gets a key of its own. With one
// more star at its end, a name still matches its tool.
function inOrder(...rules) {
  const all = {}
  for (let [name, rule] of rules) {
    while (name in all) name += "*"
    all[name] = rule
  }
  return all
}

export const Wakeful = async ({ client }) => ({
  async config(config) {
    const ours = [["*", "ask"], ["read", READ], ...FREE.map((name) => [name, "allow"])]
    config.permission = inOrder(...ours, ...theirs(config.permission), ...Object.entries(OFF))
    for (const agent of Object.values(config.agent ?? {})) {
      agent.permission = inOrder(...theirs(agent.permission), ...Object.entries(OFF))
    }
    config.experimental = { ...config.experimental, continue_loop_on_deny: true }
  },
  // The turn ends here once Wakeful has a question, since a cancel would lose the last call's cost.
  async "chat.params"({ sessionID }) {
    if (existsSync(process.env.WAKEFUL_HAS_ASKED)) {
      client.session.abort({ path: { id: sessionID } })
      await new Promise(() => {})
    }
  },
})
