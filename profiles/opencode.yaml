name: opencode
description: A project that OpenCode works in
registration: [opencode.json, opencode.jsonc, .opencode/opencode.json, .opencode/opencode.jsonc]
nested: [AGENTS.md, CLAUDE.md]
check:
  system_rules:
    files: [AGENTS.md, CLAUDE.md]
    required: true
  tool_implementations:
    # The last is for the scripts of the servers in opencode.json.
    dir: [.opencode/tools, .opencode/tool, .opencode/mcp]
  middleware:
    dir: [.opencode/plugins, .opencode/plugin]
  skills:
    dir: [.opencode/skills, .opencode/skill, .claude/skills, .agents/skills, .opencode/commands, .opencode/command]
    indicator: SKILL.md
  sub_agents:
    dir: [.opencode/agents, .opencode/agent, .opencode/modes, .opencode/mode]
    extensions: [.md]
cli:
  marks: [.opencode, opencode.json, opencode.jsonc]
  folders: [.opencode]
  fallback_rules:
    files: [CLAUDE.md]
    unless: [AGENTS.md]
  commands: { dirs: [.opencode/commands, .opencode/command], extension: .md, for_people: true }
  script_folders: [.opencode/mcp]
  module_folders: [.opencode/plugins, .opencode/plugin, .opencode/tools, .opencode/tool]
  commented_settings: [opencode.json]
  listed_files:
    rules: instructions
    skills: skills.paths
    modules: plugin
    packages: { file: .opencode/package.json, provided: '@opencode-ai/plugin' }
    prompts: [agent, agents, mode, command, commands]
  agents:
    settings: [agent]
    built_in: [build, plan, general, explore, compaction, title, summary]
    primary: { key: mode, value: primary, chosen_by: default_agent }
  permission_tables: [permission, tools]
  hooks_before_call: [tool.execute.before, permission.ask]
  config_files: ^\.opencode/package\.json$
  fixed_settings:
    # An agent's other keys are all passed to the provider.
    - ^(agents?|mode)\.[^.]+\.(?!(name|description|prompt|system|mode|hidden|color|steps|maxSteps|permissions?|tools)(\.|$))
    - ^commands?\.[^.]+\.(model|variant)$
    - ^(variant|options|request|top_?[pk]|reasoning\w*|\w*verbosity|service_?tier|max_?(output_?)?tokens|disabled?)$
    - ^(default_agent|plugins?|dependencies|skills\.urls|references?|share|autoshare|autoupdate|enterprise|experimental\.policies)$
  # This is only a check on a plugin's text. The gateway is what pins the model.
  fixed_code:
    the config hook: '\bconfig[''"]?\s*(\([^()]*\)\s*\{|:\s*(async\b|function\b|(\([^()]*\)|\w+)\s*=>))'
    the hook for a provider: '\b(auth|provider)[''"]?\s*:\s*\{\s*(provider|id)\b'
    the hook for the model's settings: 'chat\.(params|headers)|provider\.small_model'
    the hook for permissions: 'permission\.ask\b|\.permission\.(reply|respond)\b|PermissionsPermissionId'
    the choice of a model: '\.(model|variant)(\.\w+)?\s*=(?!=)|\bmodelID\s*:'
  loading:
    definitions:
      - { dirs: [.opencode/skills, .opencode/skill, .claude/skills, .agents/skills], files: '**/SKILL.md', requires: [name, description], listed: [name, description, path] }
      - { dirs: [.opencode/commands, .opencode/command], files: '**/*.md', listed: [] }
      - dirs: [.opencode/agents, .opencode/agent]
        files: '**/*.md'
        component: sub_agents
        accepts:
          tools: { pattern: '^\{("[^"]*":"?(true|false)"?,?)*\}$', as: 'a map, such as `write: false`' }
          mode: { pattern: ^(subagent|primary|all)$, as: 'subagent, primary or all' }
          color:
            pattern: '^(#[0-9a-fA-F]{6}|primary|secondary|accent|success|warning|error|info)$'
            as: '"#RRGGBB" in quotes, or the name of a theme colour such as accent'
  trace:
    skill: { tools: [skill], argument: name }
    sub_agent: { tools: [task], argument: subagent_type }
    rules_heading: "{file}\n"
    server_prefix: "{server}_"
    server_heading: <server name="{server}">
  guide: |
    # The harness of OpenCode

    The coding agent is OpenCode, run headless. What would ask for permission is approved, and what is denied stays denied. Its own tools (`bash`, `read`, `grep`, `glob`, `edit`, `write`, `task`, `skill` and the rest) cannot be changed. A GPT model gets `apply_patch` in place of `edit` and `write`. The workspace holds only the harness files of the user's project, and what is kept goes back there: write what they would be glad to review.

    {{ tasks }}

    | Component | Files | When it acts |
    |---|---|---|
    | `system_rules` | `AGENTS.md`, and the files that `instructions` lists in `opencode.json` | Always in the prompt. `@path` in a rule brings nothing in. |
    | `system_rules` | `<folder>/AGENTS.md` | From when the agent first opens a file below that folder with its `read` tool |
    | `skills` | `.opencode/skills/<name>/SKILL.md`, with any scripts beside it. Those in `.claude/skills/` and `.agents/skills/` are loaded too. | The model sees the front matter's `name` and `description`, and chooses whether to load the rest. Both are needed. |
    | `sub_agents` | `.opencode/agents/<name>.md`: front matter with `description` and `mode: subagent`, then its prompt | When the model delegates to it. The prompt takes the place of OpenCode's own. |
    | `middleware` | A plugin, `.opencode/plugins/<name>.js` or `.ts` | Every time |
    | `tool_implementations` | A tool, `.opencode/tools/<name>.js` or `.ts` | When the model calls it |
    | `tool_implementations` | `mcp` in `opencode.json`, each server as `{"type": "local", "command": ["sh", ".opencode/mcp/serve.sh"]}` | When the model calls it. A tool of your own is simpler. |

    In each folder, OpenCode reads `CLAUDE.md` only while there is no `AGENTS.md`. If the rules are in `CLAUDE.md`, edit that: a new `AGENTS.md` would hide them all. If the settings are in `opencode.jsonc`, edit that too.

    Only a person runs the commands in `.opencode/commands/` or switches to an agent with `mode: primary`, so a change to those does nothing in a trial. There is no separate memory or tool description: put a lesson in the rules or a skill. New files go only in the places of the table.

    ## Plugins and tools

    Both run inside OpenCode, on Bun, so they need nothing from the task's image and no registration. They may import Node's built-in modules, `@opencode-ai/plugin`, files beside them, and what `.opencode/package.json` already lists. No package can be added. Name a file of the harness from `import.meta.dir`, and one of the task from `directory`.

    ```js
    export const CheckShellScripts = async ({ $, directory }) => ({
      'tool.execute.after': async (input, output) => {
        const file = input.args.filePath;
        if (!['edit', 'write'].includes(input.tool) || !file.endsWith('.sh')) return;
        const result = await $`bash -n ${file}`.cwd(directory).quiet().nothrow();
        if (result.exitCode !== 0) output.output += `\nThe script no longer parses: ${result.stderr}`;
      },
    });
    ```

    A plugin exports only functions such as this one, or it is skipped. A hook acts by changing its second argument:

    - `tool.execute.before` has `input.tool`, and may change the fields of `output.args`. An error that it throws blocks the call, and the model reads the message.
    - `tool.execute.after` may change `output.output`, which the model reads. The call has already run.
    - `experimental.chat.system.transform` may push text to `output.system`, before each model call.
    - `shell.env` may add variables to `output.env`, for the agent's commands.

    No hook can keep the agent working once it has stopped.

    ```js
    import { tool } from '@opencode-ai/plugin';

    export default tool({
      description: 'Counts the lines of a file.',
      args: { file: tool.schema.string().describe('Its absolute path') },
      execute: async ({ file }) => String((await Bun.file(file).text()).split('\n').length),
    });
    ```

    The tool has its file's name. One that fails as it is imported stops OpenCode from starting.

    No file may set the model, its effort or options, its provider, `default_agent` or the `plugin` list, and no plugin may use the `config`, `chat.params` or `permission.ask` hook. In `permission` and `tools`, a change may only add `deny` or `false`. A sub-agent's `tools` is a map such as `write: false`: a list there stops OpenCode from starting.
