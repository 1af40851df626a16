// Finds the multiply-adds that make up a matrix product: each factor is an element that was loaded,
// every element meets many of the other matrix's, and the products are summed.
#pragma once

#include "rules/kernel/shared/sketch.h"

typedef enum ProductElement {
    PRODUCT_NONE,
    PRODUCT_INT8,
    PRODUCT_HALF,
    PRODUCT_BFLOAT,
    PRODUCT_FLOAT,
    PRODUCT_ELEMENT_COUNT,
} ProductElement;

typedef enum ProductRole {
    PRODUCT_OTHER,      // the site has no part in it
    PRODUCT_LOADS,      // a factor
    PRODUCT_PREPARES,   // converts, unpacks or scales a factor
    PRODUCT_MULTIPLIES, // or adds up
} ProductRole;

typedef struct FoundProduct {
    ProductElement element; // PRODUCT_NONE if the kernel makes no product
    double multiplications;
    double loaded_bytes;      // of factors, lane by lane
    const ProductRole *roles; // by place in the sketch
} FoundProduct;

// Of several, the one with the most multiplications.
FoundProduct products_find(const Sketch *sketch);
uint32_t products_element_bytes(ProductElement element);
