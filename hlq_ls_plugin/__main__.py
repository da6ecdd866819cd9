from hlq_ls_plugin.cli import main

if __name__ == "__main__":
    main()
