package main

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/secretseed/secretseed/specs"
)

func newCompletionCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh, fish or powershell",
		Long: `Print the completion script for bash, zsh, fish or powershell. It completes
commands, flags, contexts, and the names and keys of the spec given with -f.`,
		Example: `  source <(secretseed completion bash)
  secretseed completion zsh > "${fpath[1]}/_secretseed"
  secretseed completion fish > ~/.config/fish/completions/secretseed.fish`,
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args:      cobra.MatchAll(arguments("SHELL"), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(a.stdout, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(a.stdout)
			case "fish":
				return cmd.Root().GenFishCompletion(a.stdout, true)
			}
			return cmd.Root().GenPowerShellCompletionWithDesc(a.stdout)
		},
	}
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // the flag does not exist: a mistake in this program
	}
}

func (a *app) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	config, err := a.clientConfig().RawConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

const anyNumber = -1

// completeNameThenKeys completes a Secret of the spec, and then up to maxKeys of its keys.
func (a *app) completeNameThenKeys(source *specFlags, maxKeys int) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if source.readsStdin() || (maxKeys != anyNumber && len(args) > maxKeys) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		// Cobra parses the flags twice when it completes, which repeats each path.
		spec, err := a.readSpec(&specFlags{cmd: source.cmd, paths: slices.Compact(slices.Sorted(slices.Values(source.paths)))})
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return namesOrKeys(spec, args), cobra.ShellCompDirectiveNoFileComp
	}
}

func namesOrKeys(spec *specs.Spec, args []string) []string {
	var words []string
	if len(args) == 0 {
		for _, secret := range spec.Secrets {
			words = append(words, secret.Name)
		}
	} else if secret := spec.Secret(args[0]); secret != nil {
		for _, key := range secret.Keys {
			if !key.Type.Derived() && key.Type != specs.TypeLiteral && !slices.Contains(args[1:], key.Name) {
				words = append(words, key.Name)
			}
		}
	}
	return words
}
