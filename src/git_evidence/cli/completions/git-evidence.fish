# Completes `git-evidence` and `git evidence`.

function __git_evidence_complete
    set -l words (string escape -- (commandline -opc))
    set -l typed (commandline -ct)
    while set -q words[2]; and not string match -q -- '*evidence' $words[1]
        set -e words[1]
    end
    env COMP_WORDS="$words $typed" COMP_CWORD="$typed" _GIT_EVIDENCE_COMPLETE=fish_complete \
        git-evidence 2>/dev/null | string replace -rf '^plain,' ''
end

complete -c git-evidence -f -a '(__git_evidence_complete)'
complete -c git -f -n '__fish_seen_subcommand_from evidence' -a '(__git_evidence_complete)'
