/* Stands in for libFuzzer where there is none: gives each file named to the target, once. */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
__attribute__((weak)) int LLVMFuzzerInitialize(int *argc, char ***argv);

static void replay(const char *path)
{
    FILE *file = fopen(path, "rbe");
    struct stat status;
    uint8_t *data;

    if (!file || fstat(fileno(file), &status) < 0)
        err(1, "%s", path);
    data = malloc(status.st_size); /* exactly, so that a sanitizer sees a read past the end */
    if (!data || fread(data, 1, status.st_size, file) != (size_t)status.st_size)
        err(1, "%s", path);
    LLVMFuzzerTestOneInput(data, status.st_size);
    free(data);
    fclose(file);
}

int main(int argc, char **argv)
{
    if (LLVMFuzzerInitialize)
        LLVMFuzzerInitialize(&argc, &argv);
    if (argc < 2)
        errx(2, "give at least one file");
    for (int i = 1; i < argc; i++)
        replay(argv[i]);
    return 0;
}
