// expect: prints "1 2 3 4 5 6 7 8 9 10 11 12"
#include <stdio.h>
#include <stdlib.h>
typedef struct tree { int key; struct tree *left, *right; } Tree;
Tree *insert(Tree *at, int key) {
  if (!at) {
    at = calloc(1, sizeof *at);
    if (at) at->key = key;
  } else if (key < at->key) at->left = insert(at->left, key);
  else at->right = insert(at->right, key);
  return at;
}
void drain(Tree *at) {
  if (!at) return;
  drain(at->left);
  printf("%d ", at->key);
  drain(at->right);
  free(at);
}
int main(void) {
  Tree *root = NULL;
  for (int k = 1; k <= 12; k++) root = insert(root, k * 5 % 13);
  drain(root);
}
