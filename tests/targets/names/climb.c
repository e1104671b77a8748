#include "ladder.h"

int main(void)
{
    ladder();
    return 0;
}
