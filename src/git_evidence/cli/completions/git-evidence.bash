# Completes `git-evidence`, and `git evidence` through git's own completion.

__git_evidence_reply() {
    local count=$1 kind value
    shift
    COMPREPLY=()
    while IFS=, read -r kind value; do
        [[ $kind == plain ]] && COMPREPLY+=("$value")
    done < <(COMP_WORDS="git-evidence $*" COMP_CWORD=$count \
        _GIT_EVIDENCE_COMPLETE=bash_complete git-evidence 2>/dev/null)
}

# Git's completion calls this by name. Options such as -C may stand before the subcommand.
_git_evidence() {
    local start=0
    while ((start < COMP_CWORD)) && [[ ${COMP_WORDS[start]} != *evidence ]]; do
        ((start += 1))
    done
    __git_evidence_reply $((COMP_CWORD - start)) "${COMP_WORDS[@]:start+1}"
}

complete -o default -F _git_evidence git-evidence
