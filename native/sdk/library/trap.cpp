// gpudiff_trap_v1: a SIGTRAP that arrives in the caller's frame.
//
// raise() would leave the user three frames deep in libc. An inlined int3 is no better in a debug build,
// where GCC ends the inlined function with a nop, so that gdb shows that function. This returns past such
// nops with iretq, single-stepping that one instruction: the processor then traps at its destination, with
// the trap flag already clear again. iretq does not go with a shadow stack, so there it is a plain int3.
asm(R"(
  .pushsection .text
  .globl gpudiff_trap_v1
  .type gpudiff_trap_v1, @function
gpudiff_trap_v1:
  .cfi_startproc
  endbr64
  cmpl $0, (%rdi)
  jz 1f
  xor %eax, %eax
  rdsspq %rax
  test %rax, %rax
  jz 2f
  int3
1:
  ret
2:
  mov (%rsp), %rax
  dec %rax
3:
  inc %rax
  cmpb $0x90, (%rax)
  je 3b
  lea 8(%rsp), %rdx
  .cfi_def_cfa %rdx, 0
  mov %ss, %ecx
  push %rcx
  push %rdx
  pushfq
  mov %cs, %ecx
  push %rcx
  push %rax
  pushfq
  orq $0x100, (%rsp)
  popfq
  iretq
  .cfi_endproc
  .size gpudiff_trap_v1, . - gpudiff_trap_v1
  .popsection
)");
