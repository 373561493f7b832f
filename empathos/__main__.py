from empathos.cli import main

main()
