#ifndef _UKERNEL_STDATOMIC_H
#define _UKERNEL_STDATOMIC_H
#include <stddef.h>
typedef enum {
  memory_order_relaxed, memory_order_consume, memory_order_acquire,
  memory_order_release, memory_order_acq_rel, memory_order_seq_cst
} memory_order;
typedef _Atomic(_Bool) atomic_bool;
typedef _Atomic(char) atomic_char;
typedef _Atomic(int) atomic_int;
typedef _Atomic(unsigned) atomic_uint;
typedef _Atomic(long) atomic_long;
typedef _Atomic(unsigned long) atomic_ulong, atomic_size_t;
#define atomic_init __c11_atomic_init
#define atomic_thread_fence __c11_atomic_thread_fence
#define atomic_load_explicit __c11_atomic_load
#define atomic_store_explicit __c11_atomic_store
#define atomic_exchange_explicit __c11_atomic_exchange
#define atomic_fetch_add_explicit __c11_atomic_fetch_add
#define atomic_fetch_sub_explicit __c11_atomic_fetch_sub
#define atomic_load(p) __c11_atomic_load(p, memory_order_seq_cst)
#define atomic_store(p, v) __c11_atomic_store(p, v, memory_order_seq_cst)
#define atomic_exchange(p, v) __c11_atomic_exchange(p, v, memory_order_seq_cst)
#define atomic_fetch_add(p, v) __c11_atomic_fetch_add(p, v, memory_order_seq_cst)
#define atomic_fetch_sub(p, v) __c11_atomic_fetch_sub(p, v, memory_order_seq_cst)
#define atomic_compare_exchange_strong(p, old, v) \
  __c11_atomic_compare_exchange_strong(p, old, v, memory_order_seq_cst, memory_order_seq_cst)
#define atomic_compare_exchange_weak(p, old, v) \
  __c11_atomic_compare_exchange_weak(p, old, v, memory_order_seq_cst, memory_order_seq_cst)
#endif
