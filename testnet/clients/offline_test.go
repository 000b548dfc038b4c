//go:build clients && linux

package clients_test

import "fmt"

// apiKey is made up. The scripted model accepts any.
const apiKey = "sk-ant-scripted-00000000000000000000"

// offline points each client at the scripted model and answers its first-run questions.
func (l *laptop) offline() {
	url := l.model.URL
	l.Env = append(l.Env,
		"ANTHROPIC_BASE_URL="+url, "ANTHROPIC_API_KEY="+apiKey, "CLAUDE_CODE_TMPDIR="+l.path("tmp"),
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1",
		"SCRIPTED_KEY="+apiKey,
		"GOOGLE_GEMINI_BASE_URL="+url, "GEMINI_API_KEY="+apiKey,
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true",
	)

	l.file(".claude.json", toJSON(args{
		"hasCompletedOnboarding": true, "hasSeenAutoDefaultNudge": true, "theme": "dark",
		"customApiKeyResponses": args{"approved": []string{apiKey[len(apiKey)-20:]}},
		"projects":              args{l.Repo: args{"hasTrustDialogAccepted": true}},
	}))
	l.file(".claude/settings.json", toJSON(args{
		"permissions": args{"defaultMode": "default", "allow": []string{"Bash", "Write", "Edit"}},
	}))

	l.file(".codex/config.toml", fmt.Sprintf(`model = "gpt-6-sol"
model_provider = "scripted"
check_for_update_on_startup = false

[model_providers.scripted]
name = "scripted"
base_url = %q
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[projects.%q]
trust_level = "trusted"
`, url+"/v1", l.Repo))
	l.file(".codex/app-server-daemon/settings.json", `{"updater":{"autoUpdateEnabled":false}}`)

	l.file(".gemini/settings.json", toJSON(args{
		"security": args{"auth": args{"selectedType": "gemini-api-key"}},
		"general":  args{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"privacy":  args{"usageStatisticsEnabled": false},
		"model":    args{"name": "gemini-2.5-pro", "skipNextSpeakerCheck": true},
		"tools":    args{"allowed": []string{"run_shell_command", "write_file"}},
	}))
	l.file(".gemini/trustedFolders.json", toJSON(args{l.Repo: "TRUST_FOLDER"}))

	// With any plugin, opencode first fetches its package for plugin authors, and offline tries for a minute.
	l.file(".config/opencode/node_modules/.keep", "")
	l.file(".config/opencode/package-lock.json", `{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}`)
	l.file(".config/opencode/opencode.json", toJSON(args{
		"model": "scripted/m",
		"provider": args{"scripted": args{
			"npm": "@ai-sdk/openai-compatible", "options": args{"baseURL": url + "/v1", "apiKey": apiKey},
			"models": args{"m": args{"name": "m"}},
		}},
	}))
}
