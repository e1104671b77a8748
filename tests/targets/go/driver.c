/* The C half of driver.go. */
#include <unistd.h>

void called_back(void);
void hang_in_c(void);
void call_back(void);

void hang_in_c(void)
{
    for (;;)
        pause();
}

void call_back(void)
{
    called_back();
}
