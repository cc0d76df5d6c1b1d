complete -f -c terrane -a '(COMP_LINE=(commandline -cp) terrane)'
