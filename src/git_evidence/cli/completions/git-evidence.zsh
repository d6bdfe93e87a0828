#compdef git-evidence
#description run checks and keep their receipts

# Zsh's completion for git calls this by name.
_git-evidence() {
    local kind value description
    local -a replies
    COMP_WORDS="git-evidence ${words[2,-1]}" COMP_CWORD=$((CURRENT - 1)) \
        _GIT_EVIDENCE_COMPLETE=zsh_complete git-evidence 2>/dev/null |
        while read -r kind && read -r value && read -r description; do
            value=${value//:/\\:} # as in tests:packages/a, where no description follows
            [[ $description == _ ]] && replies+=("$value") || replies+=("$value:$description")
        done
    _describe 'git evidence' replies || _files
}

if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
    _git-evidence "$@"
else
    compdef _git-evidence git-evidence
fi
