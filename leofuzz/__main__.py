from leofuzz._cli.main import main

main()
