# Completes `git-evidence`, and `git evidence` through git's own completion.

__git_evidence_reply() {
    local count=$1 typed=$2 kind value
    shift 2
    COMPREPLY=()
    while IFS=, read -r kind value; do
        [[ $kind == plain ]] && COMPREPLY+=("${value#"$typed"}")
    done < <(COMP_WORDS="git-evidence $*" COMP_CWORD=$count \
        _GIT_EVIDENCE_COMPLETE=bash_complete git-evidence 2>/dev/null)
}

# Git's completion calls this by name. Options such as -C may stand before the subcommand.
_git_evidence() {
    local start=0 at word rest=${COMP_LINE-} typed='' args=()
    while ((start < COMP_CWORD)) && [[ ${COMP_WORDS[start]} != *evidence ]]; do
        ((start += 1))
    done
    # Bash splits tests:packages/a at the colon, and replaces only what follows the colon.
    for ((at = 0; at <= COMP_CWORD; at++)); do
        word=${COMP_WORDS[at]-}
        if ((at > start + 1)) && [[ $rest == "$word"* && ($word == : || ${args[*]} == *:) ]] &&
            [[ $word || $rest != [[:space:]]* ]]; then
            args[${#args[@]} - 1]+=$word
        elif ((at > start)); then
            args+=("$word")
        fi
        rest=${rest#*"$word"}
    done
    word=${args[${#args[@]} - 1]-}
    [[ $word == *:* && $COMP_WORDBREAKS == *:* ]] && typed=${word%:*}:
    __git_evidence_reply ${#args[@]} "$typed" "${args[@]}"
}

complete -o default -F _git_evidence git-evidence
