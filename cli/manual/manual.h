/* Prints the manual page and the shells' completions from the tables of commands.c. The build runs it. */
#ifndef GREBE_CLI_MANUAL_H
#define GREBE_CLI_MANUAL_H

void print_manual_page(void);
void print_bash_completion(void);
void print_zsh_completion(void);
void print_fish_completion(void);

#endif
