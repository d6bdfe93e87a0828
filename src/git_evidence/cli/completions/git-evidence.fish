# Completes `git-evidence`, and `git evidence` through fish's completion for git.

function __git_evidence_complete
    set -l words (string escape -- (commandline -opc))
    set -l typed (commandline -ct)
    env COMP_WORDS="$words $typed" COMP_CWORD="$typed" _GIT_EVIDENCE_COMPLETE=fish_complete \
        git-evidence 2>/dev/null | string replace -rf '^plain,' ''
end

complete -c git-evidence -f -a '(__git_evidence_complete)'
