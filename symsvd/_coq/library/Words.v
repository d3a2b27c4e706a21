(* The words that statements use beside MathComp's. This is the only part of the library that a reader must trust. *)
From mathcomp Require Import ssreflect ssrfun ssrbool eqtype ssrnat seq fintype bigop order ssralg ssrnum matrix.
Set Implicit Arguments. Unset Strict Implicit.
Local Open Scope ring_scope.

Section Words.
Context {R : realFieldType}.

(* A 1 x 1 matrix, such as an inner product, as a number. *)
Definition scalar (A : 'M[R]_1) : R := A ord0 ord0.
(* A row of a matrix as a column. Points are the rows of their stack. *)
Definition point m n (A : 'M[R]_(m, n)) (i : 'I_m) : 'cV[R]_n := \matrix_(a, _) A i a.
Definition ones n : 'cV[R]_n := \matrix_(_, _) 1.
Definition eye n : 'M[R]_n := \matrix_(a, b) (a == b)%:R.
Definition zeros m n : 'M[R]_(m, n) := \matrix_(_, _) 0.
Definition diag n (v : 'cV[R]_n) : 'M[R]_n := \matrix_(a, b) ((a == b)%:R * v a ord0).
Definition diagonal_of n (A : 'M[R]_n) : 'cV[R]_n := \matrix_(a, _) A a a.
Definition hadamard m n (A B : 'M[R]_(m, n)) : 'M[R]_(m, n) := \matrix_(a, b) (A a b * B a b).
Definition squared_norm m n (A : 'M[R]_(m, n)) : R := \sum_a \sum_b A a b * A a b.

Definition entrywise_le m n (A B : 'M[R]_(m, n)) := forall a b, A a b <= B a b.
Definition entrywise_lt m n (A B : 'M[R]_(m, n)) := forall a b, A a b < B a b.
Definition semidefinite n (A : 'M[R]_n) := A^T = A /\ forall x : 'cV[R]_n, 0 <= scalar (x^T *m A *m x).
Definition definite n (A : 'M[R]_n) := A^T = A /\ forall x : 'cV[R]_n, x != 0 -> 0 < scalar (x^T *m A *m x).
(* Penrose's equations, which have exactly one solution P. *)
Definition is_pseudoinverse m n (P : 'M[R]_(n, m)) (A : 'M[R]_(m, n)) :=
  [/\ A *m P *m A = A, P *m A *m P = P, (A *m P)^T = A *m P & (P *m A)^T = P *m A].
End Words.
Arguments ones : clear implicits.
Arguments eye : clear implicits.
Arguments zeros : clear implicits.
