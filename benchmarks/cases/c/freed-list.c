// expect: ub
#include <stdlib.h>
struct node { struct node *next; };
int main(void) {
  struct node *head = calloc(1, sizeof *head);
  head->next = calloc(1, sizeof *head);
  for (struct node *at = head; at; at = at->next) /* here */
    free(at);
}
