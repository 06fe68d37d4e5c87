#!/usr/bin/env python
from evalsite.cli import main

if __name__ == "__main__":
    main()
