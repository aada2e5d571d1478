/* Takes the place of `main`, so that the steps begin with the program's own work.
 *
 * With STEP_SERVER the process, loaded and linked once, forks for each line of its standard input. A line holds
 * variables to set and then the command's arguments, with tabs between; an empty word parts the two. The child's output
 * goes to the files "stdout" and "stderr" in the folder that STEP_SERVER names. The reply is its wait status. */
#include "steps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_WORDS 128
#define SECONDS_FOR_A_COMMAND 60

typedef int (*main_fn)(int argc, char **argv, char **envp);
int __libc_start_main(main_fn main, int argc, char **argv, void *init, void *fini, void *rtld_fini, void *stack_end);

static main_fn program;

static void redirect(FILE *stream, const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("STEP_SERVER"), name);
    if (freopen(path, "w", stream) == NULL) abort();
}

static int run_request(char *line, char *name) {
    static char *words[MOST_WORDS + 1];
    int count = 0;
    line[strcspn(line, "\n")] = '\0';
    for (char *variable; *(variable = strsep(&line, "\t")) != '\0';) putenv(variable);
    for (words[count++] = name; line != NULL && count < MOST_WORDS;) words[count++] = strsep(&line, "\t");
    redirect(stdout, "stdout");
    redirect(stderr, "stderr");
    alarm(SECONDS_FOR_A_COMMAND);
    steps_begin();
    return program(count, words, environ);
}

static int serve(char *name) {
    static char line[1 << 16];
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); /* Clearing a huge page takes longer than a tiny command. */
    while (fgets(line, sizeof line, stdin) != NULL) {
        int status = 0;
        pid_t child = fork();
        if (child == 0) return run_request(line, name);
        if (child < 0 || waitpid(child, &status, 0) != child) abort();
        printf("%d\n", status);
        fflush(stdout);
    }
    return 0;
}

static int begin(int argc, char **argv, char **envp) {
    if (getenv("STEP_SERVER") != NULL) return serve(argv[0]);
    steps_begin();
    return program(argc, argv, envp);
}

int __libc_start_main(main_fn main, int argc, char **argv, void *init, void *fini, void *rtld_fini, void *stack_end) {
    program = main;
    return REAL(__libc_start_main)(begin, argc, argv, init, fini, rtld_fini, stack_end);
}
