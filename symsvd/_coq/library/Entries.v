(* Between statements in MathComp's matrices and facts on formulas. *)
From Coq Require Import QArith.
From mathcomp Require Import ssreflect ssrfun ssrbool eqtype ssrnat seq fintype bigop order.
From mathcomp Require Import ssralg ssrnum matrix zmodp.
Import Order.TTheory GRing.Theory Num.Theory.
From Symsvd Require Import Words Sums Steps.
Set Implicit Arguments. Unset Strict Implicit.
Close Scope Q_scope. Local Open Scope ring_scope.

Section Matrices.
Context {R : realFieldType}.
Variables (m n : nat) (A B : 'M[R]_(m, n)) (a : 'I_m) (b : 'I_n).

Lemma only_term (F : 'I_1 -> R) : \sum_k F k = F ord0. Proof. by rewrite big_ord_recl big_ord0 addr0. Qed.
Lemma entry_of : A = B -> A a b = B a b. Proof. by move->. Qed.
Lemma by_entries : (forall a b, A a b = B a b) -> A = B. Proof. by move/matrixP. Qed.
Lemma nonzero_norm : A != B -> 0 < squared_norm (A - B).
Proof.
rewrite -subr_eq0; move: (A - B) => C; have square i j : 0 <= C i j * C i j by rewrite -expr2 sqr_ge0.
have line i : true -> 0 <= \sum_j C i j * C i j by move=> _; apply: sumr_ge0.
rewrite lt0r (sumr_ge0 _ line) andbT; apply: contra_neq => /(psumr_eq0P line) none; apply/matrixP => i j.
by have /eqP := @psumr_eq0P _ _ _ _ (fun j _ => square i j) (none i isT) j isT; rewrite mulf_eq0 orbb mxE => /eqP.
Qed.

Lemma sum_entry : (A + B) a b = A a b + B a b. Proof. exact: mxE. Qed.
Lemma opposite_entry : (- A) a b = - A a b. Proof. exact: mxE. Qed.
Lemma multiple_entry c : (c *: A) a b = c * A a b. Proof. exact: mxE. Qed.
Lemma transposed_entry : A^T b a = A a b. Proof. exact: mxE. Qed.
Lemma product_entry k (P : 'M[R]_(m, k)) Q : (P *m Q) a b = \sum_c P a c * Q c b. Proof. exact: mxE. Qed.
Lemma outer_entry (P : 'M[R]_(m, 1)) Q : (P *m Q) a b = P a ord0 * Q ord0 b. Proof. by rewrite mxE only_term. Qed.
Lemma total_entry k (F : 'I_k -> 'M[R]_(m, n)) : (\sum_c F c) a b = \sum_c F c a b. Proof. exact: summxE. Qed.
End Matrices.

Section Numbers.
Context {R : realFieldType}.

Lemma eye_is_one n : eye R n = 1%:M :> 'M[R]_n. Proof. by apply/matrixP => a b; rewrite !mxE. Qed.
Lemma right_inverse n (A : 'M[R]_n) : A \in unitmx -> A *m invmx A = eye R n. Proof. by rewrite eye_is_one => /mulmxV. Qed.
Lemma left_inverse n (A : 'M[R]_n) : A \in unitmx -> invmx A *m A = eye R n. Proof. by rewrite eye_is_one => /mulVmx. Qed.
Lemma definite_form n (A : 'M[R]_n) : definite A -> semidefinite A.
Proof.
move=> [symmetric positive]; split=> // x; have [->|/positive/ltW //] := eqVneq x 0.
by rewrite mulmx0 /scalar mxE.
Qed.
Lemma definite_inverse n (A : 'M[R]_n) : definite A -> A \in unitmx.
Proof.
move=> [_ positive]; rewrite unitmxE unitfE; apply/det0P => -[x some none].
by have := positive x^T; rewrite trmx_eq0 trmxK none mul0mx /scalar mxE ltxx => /(_ some).
Qed.

Lemma inverse_is n (A P : 'M[R]_n) : A *m P = eye R n -> invmx A = P.
Proof. by rewrite eye_is_one => one; rewrite -[P](mulKmx (proj1 (mulmx1_unit one))) one mulmx1. Qed.
Lemma reciprocal_is (x y : R) : x * y = 1 -> x^-1 = y. Proof. exact: mulr1_eq. Qed.
Lemma symmetric_inverse n (A : 'M[R]_n) : A^T = A -> (invmx A)^T = invmx A. Proof. by rewrite trmx_inv => ->. Qed.
Lemma by_probe n (A : 'M[R]_n) : (forall x : 'cV[R]_n, A^T = A /\ 0 <= scalar (x^T *m A *m x)) -> semidefinite A.
Proof. by move=> all; split=> [|x]; [case: (all 0) | case: (all x)]. Qed.

Section Penrose.
Variables (m n : nat) (P : 'M[R]_(n, m)) (A : 'M[R]_(m, n)) (penrose : is_pseudoinverse P A).
Lemma penrose1 : A *m P *m A = A. Proof. by case: penrose. Qed.
Lemma penrose2 : P *m A *m P = P. Proof. by case: penrose. Qed.
Lemma penrose3 : (A *m P)^T = A *m P. Proof. by case: penrose. Qed.
Lemma penrose4 : (P *m A)^T = P *m A. Proof. by case: penrose. Qed.
End Penrose.

Lemma at_least_one n : (0 < n)%N -> 1 <= n%:R :> R. Proof. by rewrite ler1n. Qed.
Lemma only_index (P : 'I_1 -> Prop) : P ord0 -> forall k, P k. Proof. by move=> first k; rewrite (ord1 k). Qed.

Definition compared s (x y : R) : Prop := match s with
  | Zero => x = y | Positive => y < x | NotNegative => y <= x | NotZero => x != y | Unknown => True
  end.
Lemma compared_sign s x y : compared s x y <-> has_sign s (x - y).
Proof. by case: s; rewrite //= ?subr_gt0 ?subr_ge0 ?subr_eq0 //; split=> [->|/subr0_eq]; rewrite ?subrr. Qed.

(* A table is made of these, one for each index. Out of range it is 0. *)
Definition axis n (F : 'I_n -> seq nat -> R) js := if js is j :: js then oapp (F^~ js) 0 (insub j) else 0.
Lemma at_axis n (F : 'I_n -> seq nat -> R) (k : 'I_n) js x : x = F k js -> x = axis F (nat_of_ord k :: js).
Proof. by rewrite /axis valK. Qed.
End Numbers.

Lemma root_is (R : rcfType) (x y : R) : 0 <= y -> y * y = x -> Num.sqrt x = y.
Proof. by move=> above <-; rewrite -expr2 sqrtr_sqr ger0_norm. Qed.

Lemma sizes_nil : all (leq 1) [::]. Proof. by []. Qed.
Lemma sizes_cons n rest : (0 < n)%N -> all (leq 1) rest -> all (leq 1) (n :: rest). Proof. by move=> /= ->. Qed.

Section Reading.
Variables (R : realFieldType) (W : world R).

Fixpoint every sorts (P : (nat -> nat) -> Prop) : Prop :=
  if sorts is s :: outer then every outer (fun r => forall k : 'I_(size_of W s), P (push k r)) else forall r, P r.

Lemma every_in_range sorts (P : _ -> Prop) : (forall r, in_range W sorts r -> P r) -> every sorts P.
Proof.
elim: sorts P => [|s outer ih] P all /=; first by move=> r; apply: all.
by apply: ih => r inside k; apply/all/in_range_push.
Qed.
Lemma in_range_every sorts P r : every sorts P -> in_range W sorts r -> exists2 t, t =1 r & P t.
Proof.
elim: sorts P r => [|s outer ih] P r /= all inside; first by exists r.
have [t same here] := ih _ (r \o S) all (fun j => inside j.+1).
by exists (push (Ordinal (inside 0%N isT)) t) => // -[].
Qed.
Lemma from_statement s sorts e : every sorts (fun r => has_sign s (value W r e)) -> holds W (Fact s sorts e).
Proof. by move=> all r /(in_range_every all)[t /(value_ext W e) /= <-]. Qed.
Lemma stated s x y z : compared s x y -> x - y = z -> has_sign s (z : R).
Proof. by move=> /compared_sign known <-. Qed.
Lemma to_statement s sorts e :
  holds W (Fact s sorts e) -> every sorts (fun r => forall x y, x - y = value W r e -> compared s x y).
Proof. by move=> all; apply: every_in_range => r /all /= known x y same; apply/compared_sign; rewrite same. Qed.

Variable r : nat -> nat.
Notation V := (value W r).

Lemma read_add x y a b : x = V a -> y = V b -> x + y = V (Add a b). Proof. by move=> -> ->. Qed.
Lemma read_mul x y a b : x = V a -> y = V b -> x * y = V (Mul a b). Proof. by move=> -> ->. Qed.
Lemma read_opp x a : x = V a -> - x = V (Opp a). Proof. by move->. Qed.
Lemma read_sum n (F : 'I_n -> R) s a :
  size_of W s = n -> (forall k : 'I_n, F k = value W (push k r) a) -> \sum_k F k = V (Sum s a).
Proof. by move=> /= -> terms; apply: eq_bigr. Qed.
Lemma whole_of_nat n : whole R (Z.of_nat n) = n%:R.
Proof. by case: n => // n; rewrite /whole /= SuccNat2Pos.id_succ. Qed.
Lemma read_number n z : Z.of_nat n = z -> n%:R = V (Ratio (z # 1)).
Proof. by move=> <-; rewrite /= /ratio /= whole_of_nat divr1. Qed.
Lemma read_fraction n p : Z.of_nat n = Zpos p -> (n%:R)^-1 = V (Ratio (1 # p)).
Proof. by move=> same; rewrite /= /ratio /= -same whole_of_nat div1r. Qed.
Lemma read_size n s : size_of W s = n -> n%:R = V (Sum s (Ratio 1%QQ)).
Proof. by move=> /= ->; rewrite ratio_one sumr_const card_ord. Qed.
End Reading.

(* Proves `x = value W r e` where e is the formula for x, entry by entry and part for part. *)
Ltac entries :=
  cbv beta;
  lazymatch goal with
  | |- ?x = value ?W ?r ?e =>
    let through lemma := refine (etrans lemma _); entries in
    let each_term := idtac; refine (read_sum _ _); [exact erefl | intro; entries] in
    let leaf := idtac; lazymatch e with
      | Atom (Entry ?k ?js) =>
        let indices := eval cbv [map push] in (map r js) in
        let entry := eval cbv [W tables nth] in (nth (fun _ => 0) (tables W) k) in
        change (x = entry indices); repeat (refine (at_axis _); cbv beta); exact erefl
      | _ => exact erefl
      end in
    lazymatch x with
    | value _ _ _ => exact erefl
    | scalar ?A => change (A ord0 ord0 = value W r e); entries
    | \tr ?A => change (\sum_k A k k = value W r e); entries
    | squared_norm ?A => change (\sum_a \sum_b A a b * A a b = value W r e); entries
    | fun_of_matrix ?M ?a ?b =>
      lazymatch M with
      | ?A + ?B => through (sum_entry A B a b)
      | - ?A => through (opposite_entry A a b)
      | ?c *: ?A => through (multiple_entry A a b c)
      | ?A^T => through (transposed_entry A b a)
      | @mulmx _ _ 1%N _ ?A ?B => through (outer_entry a b A B)
      | ?A *m ?B => through (product_entry a b A B)
      | bigop _ _ _ => refine (etrans (total_entry a b _) _); entries
      | _ => first [refine (etrans (mxE _ _ a b) _); entries | leaf]
      end
    | ?y ^+ 1 => change (y = value W r e); entries
    | ?y ^+ ?n.+1 => through (exprS y n)
    | @bigop _ ?I _ _ _ =>
      (* MathComp 2 may give the type of the index as the carrier of a structure. *)
      lazymatch eval hnf in I with
      | 'I_1 => refine (etrans (only_term _) _); entries
      | _ => each_term
      end
    | _ =>
      lazymatch e with
      | Add _ _ => refine (read_add _ _); entries
      | Mul _ _ => refine (read_mul _ _); entries
      | Opp _ => refine (read_opp _); entries
      | Sum ?s _ =>
        lazymatch x with
        | ?n%:R => exact (@read_size _ W r n s erefl)
        | _ => each_term
        end
      | Ratio (?z # ?p) =>
        lazymatch x with
        | 0 => exact (@read_number _ W r 0%N z erefl)
        | 1 => exact (@read_number _ W r 1%N z erefl)
        | ?n%:R => exact (@read_number _ W r n z erefl)
        | (?n%:R)^-1 => exact (@read_fraction _ W r n p erefl)
        end
      | _ => leaf
      end
    end
  end.
