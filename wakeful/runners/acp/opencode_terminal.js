// `wakeful connect` writes this plugin. It gives a person's own sessions Wakeful's tools, tells
// those tools which session calls, and shows what runs have answered.

import { execSync } from "node:child_process"

export const Wakeful = async ({ client, directory }) => {
  if (process.env.WAKEFUL_TOKEN?.startsWith("exe_")) return {} // This session is itself a run.
  return {
    async config(config) {
      const command = [server.command, ...server.args]
      config.mcp = { ...config.mcp, wakeful: { type: "local", command, environment: server.env } }
    },
    async "tool.execute.before"({ tool, sessionID }, { args }) {
      if (tool.startsWith("wakeful_")) args._session = sessionID
    },
    async "chat.message"({ sessionID }, { message, parts }) {
      const asked = { session_id: sessionID, hook_event_name: "UserPromptSubmit", cwd: directory }
      const told = JSON.parse(execSync(hook, { input: JSON.stringify(asked) }).toString() || "{}")
      if (told.systemMessage) {
        client.tui.showToast({ body: { message: told.systemMessage, variant: "info", duration: 30000 } })
      }
      if (told.hookSpecificOutput) {
        const id = `prt_${message.id.slice(4)}`
        const text = told.hookSpecificOutput.additionalContext
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
      }
    },
  }
}
