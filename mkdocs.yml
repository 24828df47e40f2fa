# `guidegen render` writes the theme's settings and the navigation into docs/.mkdocs.yml. Keys here override them.
# On a new clone that file is missing, and the error quotes this path: hence the detour.
INHERIT: docs/FIRST RUN guidegen render/../.mkdocs.yml
site_name: SHARK guide
site_description: Serve Llama, SDXL and FLUX.1 with AMD's SHARK stack, with commands that are tested.
# Only the page for "not found" and the site map need the address; every other link is relative.
site_url: !ENV [SITE_URL, null]
# Readers get guidegen from there.
repo_url: !ENV [REPO_URL, null]
