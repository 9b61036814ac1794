// OpenCode loads this for a run. It then asks Wakeful for all but plain reading, and what the
// person has denied stays denied. In its rules, the last that matches wins.

const FREE = ["read", "glob", "grep", "list", "lsp", "skill", "todowrite", "wakeful_*"]

function strict(rules) {
  if (typeof rules === "string") return rules === "allow" ? "ask" : rules
  const keep = ([name, rule]) => [name, FREE.includes(name) ? rule : strict(rule)]
  return Object.fromEntries(Object.entries(rules ?? {}).filter(([name]) => name !== "**").map(keep))
}

function entries(rules) {
  const made = typeof rules === "string" ? { "*": strict(rules) } : strict(rules)
  return Object.entries(made).filter(([name, rule]) => name !== "*" || rule !== "ask")
}

export const Wakeful = async () => ({
  async config(config) {
    const theirs = entries(config.permission)
    const free = FREE.map((name) => [name, "allow"])
    const read = ["read", { "*": "allow", "*.env": "ask", "*.env.*": "ask" }]
    const ours = [["***", "ask"], ...free, read].filter(([name]) => !theirs.some(([n]) => n === name))
    // A subagent's requests never reach the client, and nobody is there to answer `question`.
    const off = [["task", "deny"], ["question", "deny"]]
    config.permission = Object.fromEntries([...ours, ...theirs, ...off])
    for (const agent of Object.values(config.agent ?? {})) {
      agent.permission = Object.fromEntries(entries(agent.permission))
    }
    config.experimental = { ...config.experimental, continue_loop_on_deny: true }
  },
})
