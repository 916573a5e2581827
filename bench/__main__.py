from bench.commands.app import main

main()
