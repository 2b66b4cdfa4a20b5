from toolwalk.cli import main

main()
