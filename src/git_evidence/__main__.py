from git_evidence.cli import main

main()
