from grn_jax.cli import main

main()
